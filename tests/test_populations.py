"""One contract for every population model, the example of a user's own included."""

import numpy as np
import pytest
import toy
from conftest import ROOT
from scipy import integrate, stats

from clusterrates.arrays import cell_edges
from clusterrates.config.zone import ZoneRates
from clusterrates.inference.setup import PAPER_RATES
from clusterrates.populations.base import Population
from clusterrates.populations.habitable_zone import HabitableZonePowerLaw
from clusterrates.populations.registry import MODELS
from clusterrates.populations.separable import PowerLaw
from clusterrates.populations.zone import zone_rates
from clusterrates.sampling.parameters import Parameter, Prior
from clusterrates.user_code import load_callable
from clusterrates.zone_edges import zone_edges

KINDS = {name: kind for name, kind in MODELS.items() if not kind.stellar_columns and kind.usual_method == "poisson"}
KINDS["own"] = load_callable(f"{ROOT}/docs/examples/my_science.py:TaperedPowerLaw", "own")
FINE = {axis: np.geomspace(*limits, 700) for axis, limits in toy.DOMAIN.items()}


@pytest.fixture(params=KINDS)
def model(request):
    """Informed by a survey, with one draw of what it learns for each of two data sets."""
    grid, planets = toy.grid(), toy.candidates(1)
    nodes, points = ({axis: table[axis].to_numpy() for axis in toy.DOMAIN} for table in (grid, planets))
    data = nodes, grid.to_numpy(), points, np.ones(len(planets))
    return KINDS[request.param](toy.DOMAIN).informed_by(*data, 2, np.random.default_rng(1))


def quantities(model, vectors, boxes):
    return {name: quantity.values for name, quantity in model.quantities(vectors, boxes).items()}


@pytest.fixture
def vectors(model):
    """Shape (2 data sets, 3 walkers, parameters), a quarter of the way from the start to random points of the prior."""
    prior = Prior(model.parameters)
    anywhere = np.random.default_rng(1).uniform(prior.low, prior.high, (2, 3, len(prior.low)))
    return with_cells(model, 0.75 * prior.start + 0.25 * anywhere)


def with_cells(model, vectors):
    """A map's vectors end with its field: here a tilted plane."""
    if not model.field:
        return vectors
    field = np.add.outer(*(np.linspace(0, rise, count) for rise, count in zip((1, -2), model.shape, strict=True)))
    return np.concatenate([vectors, np.broadcast_to(field.ravel(), (*vectors.shape[:-1], field.size))], axis=-1)


def over(values, nodes):
    return integrate.trapezoid(integrate.trapezoid(values, nodes["radius"]), nodes["period"])


def test_density_is_finite_and_positive_all_over_the_prior(model):
    prior = Prior(model.parameters)
    anywhere = np.random.default_rng(1).uniform(prior.low, prior.high, (200, len(prior.low)))
    anywhere = with_cells(model, anywhere)
    density = model.for_resamples(None).on_grid(anywhere, {axis: nodes[::70] for axis, nodes in FINE.items()})
    assert density.shape == (200, 10, 10) and np.isfinite(density).all() and (density > 0).all()


@pytest.mark.parametrize("region", [toy.DOMAIN, PAPER_RATES["F1"], PAPER_RATES["eta_earth_sag13"]])
def test_integral_is_that_of_the_density(model, vectors, region):
    nodes = {axis: np.geomspace(*limits, 700) for axis, limits in region.items()}
    assert model.integral(vectors, region) == pytest.approx(over(model.on_grid(vectors, nodes), nodes), rel=4e-3)


def test_expected_count_is_the_integral_of_density_times_completeness(model, vectors):
    grid, scale = toy.grid(), np.array([1.0, 3.0])
    nodes = {axis: grid[axis].to_numpy() for axis in grid.dims}
    found = model.expected_count(nodes, scale[:, None, None] * grid.to_numpy())(vectors)
    expected = over(model.on_grid(vectors, FINE) * toy.completeness(*np.ix_(*FINE.values())), FINE)
    assert found == pytest.approx(scale[:, None] * expected, rel=4e-3)


def test_log_density_sum_is_the_weighted_sum(model, vectors):
    planets = toy.candidates(1)
    points = {axis: planets[axis].to_numpy() for axis in model.axes}
    weights = np.random.default_rng(1).random((2, len(planets)))
    expected = (np.log(model.at_points(vectors, points)) * weights[:, None]).sum(axis=-1)
    assert model.log_density_sum(points, weights)(vectors) == pytest.approx(expected)


@pytest.mark.parametrize("with_errors", [["radius"], ["period"], ["period", "radius"]])
def test_a_blurred_planet_has_the_weighted_density(model, vectors, with_errors):
    planets = {"period": np.array([60.0, 150, 390]), "radius": np.array([1.0, 1.6, 2.2])}
    # The bins' edges fall between nodes, which the plain sum below does not allow for.
    fine = {axis: np.geomspace(*limits, 1400) for axis, limits in toy.DOMAIN.items()}
    blurs = {
        axis: np.exp(-((np.log(fine[axis] / planets[axis][:, None]) / 0.1) ** 2)) * np.diff(cell_edges(fine[axis]))
        for axis in with_errors
    }
    for planet, weights in enumerate(np.eye(3)):
        nodes = {axis: fine[axis] if axis in blurs else planets[axis][[planet]] for axis in planets}
        first, second = (blurs[axis][planet] if axis in blurs else np.ones(1) for axis in planets)
        expected = np.log(first @ model.on_grid(vectors, nodes) @ second)
        found = model.blurred_log_sum(planets, np.tile(weights, (2, 1)), fine, blurs)(vectors)
        assert found == pytest.approx(expected, abs=0.01)


def test_vectors_that_all_data_sets_share_give_what_each_would_alone(model, vectors):
    grid, planets = toy.grid(), toy.candidates(1)
    nodes, points = ({axis: table[axis].to_numpy() for axis in toy.DOMAIN} for table in (grid, planets))
    weights = np.random.default_rng(1).random((2, len(planets)))
    model = model.for_resamples(None)
    completeness = np.array([1.0, 3.0])[:, None, None] * grid.to_numpy()
    for term in (model.expected_count(nodes, completeness), model.log_density_sum(points, weights)):
        assert term(vectors[:1]) == pytest.approx(term(vectors[[0, 0]]))


def test_f0_is_the_rate_in_the_domain(model, vectors):
    values = quantities(model, vectors, PAPER_RATES)
    total = values.get("F0", sum(rate for name, rate in values.items() if name.startswith("rate_")))
    assert total == pytest.approx(over(model.on_grid(vectors, FINE), FINE), rel=4e-3)


def test_power_law_is_equation_2_and_its_derived_rates_are_the_papers():
    values = quantities(PowerLaw(toy.DOMAIN), np.array([[0.45, 0.7, -0.8]]), PAPER_RATES)
    assert values["Gamma_earth"] == pytest.approx(365.25 * toy.power_law(365.25, 1))
    for name, (period, radius) in {
        "F1": ((50, 200), (1, 2)),
        "zeta_earth": ((292.2, 438.3), (0.8, 1.2)),
        "eta_earth_sag13": ((237, 860), (0.5, 1.5)),
    }.items():
        assert values[name] == pytest.approx(integrate.dblquad(toy.power_law, *radius, *period)[0])


@pytest.mark.parametrize("offset", [0, 1e-15, -1e-12, 1e-9])
def test_exponents_at_and_near_minus_one_are_exact(offset):
    values = quantities(PowerLaw(toy.DOMAIN), np.array([[1, -1 + offset, -1 + offset]]), PAPER_RATES)
    assert values["Gamma_earth"] == pytest.approx(1 / (np.log(8) * np.log(10 / 3)), rel=1e-8)
    assert values["F1"] == pytest.approx(np.log(4) * np.log(2) / (np.log(8) * np.log(10 / 3)), rel=1e-8)


def test_the_suns_zone_is_kopparapus():
    assert zone_edges("conservative", np.array(5780.0)) == pytest.approx((0.356, 1.107))
    assert zone_edges("optimistic", np.array(5780.0)) == pytest.approx((0.32, 1.776))


def test_zone_rate_is_the_density_averaged_over_temperature():
    model = HabitableZonePowerLaw({"instellation": (0.2, 2.2), "radius": (0.5, 2.5)})
    vector = np.array([1.1, -1.0, -0.8, -2.5])
    rates = []
    for teff in np.linspace(4800, 6300, 61):
        flux, radius = np.linspace(*zone_edges("conservative", teff), 200), np.linspace(0.5, 1.5, 200)
        density = model.on_grid(vector, {"instellation": flux, "radius": radius, "teff": np.array([teff])})[..., 0]
        rates.append(over(density, {"period": flux, "radius": radius}))
    assert zone_rates(model, vector, ZoneRates())["eta_conservative"].values == pytest.approx(
        np.trapezoid(rates) / 60, rel=1e-3
    )


def test_a_start_outside_the_prior_is_refused():
    with pytest.raises(ValueError, match="low < start < high"):
        Parameter("slope", 0, 1, 2)


class Awkward(Population):
    """One planet a star, in a shape that fixed nodes integrate badly."""

    parameters = (Parameter("place", 0, 1, 0.5), Parameter("width", 0.001, 1, 0.5))

    def __init__(self, shape):
        super().__init__(toy.DOMAIN)
        self.per_log = shape

    def density(self, theta, period, radius):
        x, y = np.log(period / 50) / np.log(8), np.log(radius / 0.75) / np.log(10 / 3)
        return self.per_log(x, y, theta["place"], theta["width"]) / (period * radius * np.log(8) * np.log(10 / 3))


@pytest.mark.parametrize(
    "shape",
    [
        pytest.param(lambda x, y, place, width: stats.norm.pdf(y, place, width), id="narrow peak"),
        pytest.param(
            lambda x, y, place, width: stats.norm.pdf(x, place, width) * stats.norm.pdf(y, 0.5, 0.01), id="spot"
        ),
        pytest.param(lambda x, y, place, width: (x < place) / place, id="moving step"),
        pytest.param(lambda x, y, place, width: stats.norm.pdf(y, place + 0.3 * (x - 0.5), 3 * width), id="ridge"),
    ],
)
def test_integrals_converge_for_every_draw_of_an_awkward_model(shape):
    vectors = np.random.default_rng(1).uniform([0.35, 0.003], [0.65, 0.01], (200, 2))
    assert Awkward(shape).integral(vectors, toy.DOMAIN) == pytest.approx(1, abs=5e-3)

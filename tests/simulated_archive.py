"""A small simulated survey under the archive's file names and in its formats."""

import gzip
import io
from functools import partial

import h5py
import numpy as np
import pandas as pd
from archive_layouts import HOURS, berger, fits_file, for_star, ipac, robovetter_input, tarred, zipped
from astropy.io import fits
from scipy import stats

from clusterrates.kepler.columns import ALIASES
from clusterrates.kepler.mission import dr25
from clusterrates.kepler.robovetter import METRICS, vet
from clusterrates.kepler.thresholds import DR25
from clusterrates.simulation.stars import simulate_stars
from clusterrates.simulation.survey import simulate_observed, simulate_vetting_sets
from clusterrates.tables.standard import CDPP
from clusterrates.transit.noise import cdpp_noise

TRUE_F0 = 2.0
RUNS = {"injected": "inj1", "inverted": "inv", "scrambled_1": "scr1", "scrambled_2": "scr2", "scrambled_3": "scr3"}
FITS_PERIODS = np.geomspace(0.5, 730, 360)


def true_rate(stars, period, radius):
    inside = (period >= 50) & (period <= 400) & (radius >= 0.55) & (radius <= 3.2)
    return np.where(inside, TRUE_F0 / (1.75 * np.log(8) * period), np.nan)


def simulated_archive(count, rng):
    """The files by name, the stars that the selection should keep, and the observed events."""
    stars = simulate_stars(count, rng)
    stars[list(CDPP)] /= 3  # Quiet stars, so that a small sample gives enough planets.
    stars["ruwe"] = np.where(np.arange(count) % 50 == 0, 1.5, 1.0)
    stars["noisy"] = np.arange(count) % 50 == 1
    dwarf = stars["logg"] >= 3.876 + np.arctan((6300 - stars["teff"]) / 67.172) / 4.671
    selected = stars[dwarf & (stars["ruwe"] == 1) & ~stars["noisy"]].reset_index(drop=True)
    # The vetting fits need about as many events as DR25 has, so each star is searched many times over.
    searches = simulate_observed(pd.concat([stars] * 12, ignore_index=True), lambda *at: true_rate(*at) / 12, rng)
    observed, planets = map(renumbered, searches)
    files = star_files(stars) | detection_files() | noise_files(selected) | planet_files(planets, observed)
    files |= search_files("obs", observed)
    for name, events in simulate_vetting_sets(pd.concat([stars] * 30, ignore_index=True), rng).items():
        events = renumbered(events)
        files |= search_files(RUNS[name], events)
        if name == "injected":
            files["DR25-Injected-Recovered-OnTarget-Planet-TCEs-1-1-Prat.txt"] = lines(events["event_id"][5:])
        else:
            files[f"kplr_droplist_{RUNS[name]}.txt"] = lines(["#Simulated", "TCE_ID", *events["event_id"][:3]])
    return files, selected, observed


def renumbered(events):
    events = events.sort_values("star_id", kind="stable", ignore_index=True)
    numbers = events.groupby("star_id").cumcount() + 1
    return events.assign(
        planet_number=numbers, event_id=[*map("{:09d}-{:02d}".format, events["star_id"], numbers, strict=True)]
    )


def lines(items):
    return "".join(f"{item}\n" for item in items).encode()


def archive_names(table, kind):
    return table.rename(columns={ours: theirs[0] for ours, theirs in ALIASES[kind].items()})


def star_files(stars):
    # The DR25 table's radii and CDPP are far off, so only Berger's radii and the FITS files can give the true rate.
    dr25 = stars.assign(radius=3.0, dutycycle_post=stars["duty_cycle"], timeoutsumry=1.0, **(5 * stars[list(CDPP)]))
    dr25 = archive_names(dr25.drop(columns=["ruwe", "noisy"]), "stars")
    stars = stars.assign(radius_minus=-stars["radius_minus"], iso_gof=1.0, binaryFlag=0)
    names = {"radius": "iso_rad", "radius_plus": "iso_rad_err1", "radius_minus": "iso_rad_err2"}
    names |= {name: f"iso_{name}" for name in ("mass", "teff", "logg", "feh")}
    stars = stars.rename(columns=names | {"star_id": "KIC", "ruwe": "RUWE"})
    supplement = dr25[["kepid", "teff", "logg", "radius"]]
    return {
        "dr25_stellar_archive.txt.zip": zipped("dr25_stellar_archive.txt", dr25.to_csv(index=False)),
        "dr25_stellar_supp_archive.txt.zip": zipped("dr25_stellar_supp_archive.txt", supplement.to_csv(index=False)),
        "DR2PapTable1.txt": berger(stars[["KIC", "binaryFlag"]]),
        "GKSPCPapTable1_Final.txt.gz": gzip.compress(berger(stars[["KIC", "RUWE"]])),
        "GKSPCPapTable2_Final.txt.gz": gzip.compress(berger(stars[["KIC", *names.values(), "iso_gof"]])),
        "DR25_DEModel_NoisyTargetList.txt": lines(["# Simulated", *map("{:09d}".format, stars["KIC"][stars["noisy"]])]),
    }


def search_files(run, events):
    ids = {"event_id": "TCE_ID", "star_id": "KIC"}
    names = ids | {"period": "period", "expected_mes": "Expected_MES", "mes": "MES", "radius": "Rp"}
    table = ipac(events[list(names)].rename(columns=names), {"period": "(days)", "Rp": "(R_earth)"})
    metrics = events[METRICS.required].rename(columns=ids | {"planet_number": "pn"})
    metrics = robovetter_input(metrics)
    name = f"kplr_dr25_{run}_robovetter_input"
    return {f"kplr_dr25_{run}_tces.txt": table, f"{name}.tar.gz": tarred(f"{name}.txt", metrics)}


def planet_files(planets, observed):
    planets = planets.assign(
        name=[f"K{number:05d}.01" for number in range(len(planets))],
        score=vet(observed, DR25, 500, 1)["score"],
        radius_ratio_minus=-planets["radius_ratio_minus"],
    )
    kois = archive_names(planets.drop(columns=["event_id", "fpp"]), "planets")
    fpp = archive_names(planets[["name", "period", "fpp"]].round({"period": 3}), "false-positive probabilities")
    return {
        "dr25_kois_archive.txt": kois.to_csv(index=False).encode(),
        "q1_q17_dr25_koifpp.txt": b"# COLUMN kepoi_name:     KOI Name\n#\n" + fpp.to_csv(index_label="rowid").encode(),
    }


def detection_files():
    """KeplerPORTs' three tables, holding the simulation's efficiency for every star and period."""

    def text(*axes, values):
        grid = [axis.ravel() for axis in np.meshgrid(np.arange(3.5, 30), *axes, indexing="ij")]
        np.savetxt(buffer := io.BytesIO(), np.column_stack([*grid, values(grid[0])]), "%.5f", header="Simulated")
        return buffer.getvalue()

    with h5py.File(buffer := io.BytesIO(), "w") as file:
        file["lowPers"], file["hghPers"] = [10.0, 50, 100, 200, 400], [50.0, 100, 200, 400, 700]
        file["midPers"], file["mesValues"] = [30.0, 75, 150, 300, 550], 19 / 6 + np.arange(81) / 3
        file["fitCoeffs"] = np.zeros((5, 81, 3))
    slopes = np.linspace(-0.5025, 0.3525, 10), np.linspace(-0.7231, 1.1231, 13)
    return {
        "detectEffData_alpha_base_02272017.txt": text(
            np.linspace(0.1523, 1.1977, 11), values=lambda mes: 0.94 * stats.gamma.cdf(mes, 30.87, scale=0.271)
        ),
        "detectEffData_alpha12_SlopeLongShort_02272017.txt": text(*slopes, values=np.zeros_like),
        "detectEffData_alpha12_02272017.h5": buffer.getvalue(),
    }


def noise_files(stars):
    """Functions that make each star's files on request, by putting its values into a file that astropy wrote."""
    period, hours = (np.tile(axis.ravel(), (len(stars), 1)) for axis in np.meshgrid(FITS_PERIODS, HOURS))
    files = {}
    kinds = {"onesigdepth": "ONESIGDEP", "window": "WINFUNC"}
    for (kind, column), values in zip(kinds.items(), cdpp_noise(stars, period, hours, dr25()), strict=True):
        template = fits_file(0, column, [(FITS_PERIODS, FITS_PERIODS)] * len(HOURS))
        starts = np.array([part.fileinfo()["datLoc"] for part in fits.open(io.BytesIO(template))[1:]])
        cells = (starts[:, None] // 4 + 1 + 2 * np.arange(len(FITS_PERIODS))).ravel()
        for star, row in zip(stars["star_id"], values.astype(">f4"), strict=True):
            files[f"kplr{star:09d}_dr25_{kind}.fits"] = partial(filled, template, cells, star, row)
    return files


def filled(template, cells, star, values):
    words = np.frombuffer(template, ">f4").copy()
    words[cells] = values
    return for_star(words.tobytes(), star)

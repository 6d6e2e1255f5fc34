"""What the first model's quantities mean."""

from clusterrates.constants import YEAR
from clusterrates.report import axes, quantities, text
from clusterrates.report.blocks import Row, Table
from clusterrates.report.digest import Digest
from clusterrates.report.quantities import Fitted


def meaning(digest: Digest, fit: Fitted) -> str:
    """What one row's quantity is, as a phrase."""
    quantity = fit["quantity"]
    orbit, size = digest.domain
    in_domain = f"planets per star at {axes.describe(digest.domain)}"
    if fit["bin"]:
        return "planets per star in that bin"
    if fit["is_parameter"]:
        density = f"planets per star per unit {orbit} and {size}"
        usual = {
            "F0": in_domain,
            "alpha": f"the exponent of {size} in {density}",
            "beta": f"the exponent of {orbit} in {density}",
        }
        # A user's model may give its own parameters any meaning, whatever their names.
        if quantity in usual:
            return f"in a built-in model, {usual[quantity]}"
    elif quantity in digest.record["boxes"]:
        return f"planets per star at {axes.describe(digest.record['boxes'][quantity])}"
    elif quantity == "F0":
        return in_domain
    elif quantity == "Gamma_earth":
        return f"d²f / d ln P d ln r at {YEAR:g} d and 1 R⊕"
    role = "a parameter of" if fit["is_parameter"] else "derived from"
    unit = f", in {fit['unit']}" if fit["unit"] else ""
    return f"{role} the model {digest.model}{unit}"


def glossary(digest: Digest) -> list[Table]:
    """A table of the quantities that are not bins, if there are any."""
    fits = digest.main[digest.main["bin"].isna()]
    if fits.empty:
        return []
    names = quantities.names(fits)
    rows = [
        Row([names[fit["quantity"]], fit["quantity"], meaning(digest, fit)])
        for fit in fits.drop_duplicates("quantity").to_dict("records")
    ]
    header = ["Symbol", "Name in the CSV files", "Meaning"]
    note = text.sentences(
        f"The model {digest.model} is fitted at {axes.describe(digest.domain)}.", quantities.footnotes(fits)
    )
    return [Table("quantities", "Quantities", header, rows, note, text_columns=3)]

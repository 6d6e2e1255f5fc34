"""The noise model behind the score: how far each metric moves up or down in a draw."""

from collections.abc import Mapping

import numpy as np

from clusterrates.arrays import Array

# (scale, period exponent, MES exponent) upwards, then downwards, as the Kepler team fitted them to injections.
POWER_LAWS = {
    "lpp_dv": ((0.539777, 0.0224711, -0.337094), (0.316058, 0.0455007, -0.293555)),
    "lpp_alt": ((0.74907, -0.0021898, -0.379157), (0.404493, -0.00538771, -0.198143)),
    "all_tran_chases": ((0.0719123, 0.411751, -0.659862), (0.643945, 0.200254, -1.1722)),
    "halo_ghost": ((2.94822, -0.0219095, -0.85782), (0.89377, -0.00390653, -0.571734)),
    "modshiftval1_dv": ((0.0359852, 0.345268, 0.92787), (0.117208, 0.00849024, 1.03204)),
    "modshiftval2_dv": ((0.123649, 0.00891441, 1.10258), (0.0422097, 0.262899, 1.11436)),
    "modshiftval3_dv": ((0.131113, 0.0138175, 1.08179), (0.0398862, 0.255945, 1.13448)),
    "modshiftval4_dv": ((0.0664372, 0.429528, -0.0242856), (0.290798, 0.127421, -0.0918711)),
    "modshiftval5_dv": ((0.0789838, 0.412016, -0.000324055), (0.0844302, 0.224198, 0.114666)),
    "modshiftval6_dv": ((0.122636, 0.335285, 0.11331), (0.361305, 0.191883, -0.0492836)),
    "modshiftval1_alt": ((0.0189793, 0.478295, 1.05029), (0.0525292, 0.43727, 1.13108)),
    "modshiftval2_alt": ((0.0631248, 0.11483, 1.22168), (0.179698, 0.260465, 0.860137)),
    "modshiftval3_alt": ((0.0598379, 0.120404, 1.22677), (0.189907, 0.253546, 0.856121)),
    "modshiftval4_alt": ((0.110151, 0.351329, -0.0488523), (0.108367, 0.273079, -0.00971196)),
    "modshiftval5_alt": ((0.393537, 0.0191275, -0.0502758), (0.298095, -0.0557853, 0.0022663)),
    "modshiftval6_alt": ((0.579687, -0.0283556, 0.0499876), (0.741129, -0.0514275, -0.0398616)),
    "ses_to_mes": ((0.0369527, 0.149597, -0.0646011), (0.0226668, 0.201837, -0.0834352)),
    "oesig_dv": ((0.0104399, 0.73021, 0.12258), (0.0222666, 0.576485, -0.032125)),
    "oesig_alt": ((0.003399, 0.880176, 0.228459), (0.0159254, 0.621793, 0.00187698)),
    "mod_oe_dv": ((0.304999, 0.140518, 0.291823), (0.23286, 0.119082, 0.269773)),
    "mod_oe_alt": ((0.333367, 0.183794, 0.282429), (0.399963, 0.112726, 0.153009)),
    "new_mes": ((0.0750311, -0.0182575, 0.898855), (0.0434497, 0.0797561, 0.884972)),
}

# Fitted quantities carry their own errors: the upward column, then the downward one.
ERROR_COLUMNS = {
    **{name: (f"{name}_err", f"{name}_err") for name in ("period", "epoch", "duration", "depth", "impact")},
    **{name: (f"{name}_perr", f"{name}_merr") for name in ("alb_dv", "alb_alt", "rp_dv", "rp_alt")},
}


def scatter(values: Mapping[str, Array], name: str) -> list[Array]:
    """The upward and downward standard deviations of a metric named in POWER_LAWS or ERROR_COLUMNS.

    Each has the shape (events,) and the metric's own unit. `values` holds the events' metrics as measured.
    """
    if name in ERROR_COLUMNS:
        return [np.abs(values[column]) for column in ERROR_COLUMNS[name]]
    return [
        scale * values["period"] ** period_exponent * values["mes"] ** mes_exponent
        for scale, period_exponent, mes_exponent in POWER_LAWS[name]
    ]

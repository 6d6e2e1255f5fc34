"""Where the public Kepler files are, by file name."""

import re
from dataclasses import dataclass, replace

from clusterrates.config.settings import Downloads

ARCHIVE = "https://exoplanetarchive.ipac.caltech.edu"
GITHUB = "https://raw.githubusercontent.com"
FITS_BYTES = 1_480_000  # The mean over the archive's 397,418 files.
FITS_SIGNATURE = b"SIMPLE  ="


@dataclass(frozen=True)
class Address:
    """Where a file is, and what is known of it.

    `location` is a URL or a local path, and `size` is in bytes, or 0 if unknown. `checksum` is the file's id in Git,
    which is what a frozen copy is published under. `signature` is how the file must begin.
    """

    location: str
    size: int = 0
    checksum: str | None = None
    signature: bytes = b""


# Copies frozen at a commit, by folder: name, Git id, and bytes (whole millions are estimates).
_TUTORIAL = "stevepur/DR25-occurrence-tutorial/5eda15caeb3ba6204b34a4e9975738b527e3704d"
_FROZEN = {
    f"{_TUTORIAL}/stellarCatalogs": {
        "dr25_stellar_archive.txt.zip": ("59e449b57a872e173660902527dbc4998b1b0fa7", 37_000_000),
        "dr25_stellar_supp_archive.txt.zip": ("d12922811b1f9584498c30c715c8462416224f4e", 20_000_000),
    },
    f"{_TUTORIAL}/GKbaseline/koiCatalogs": {
        "dr25_kois_archive.txt": ("00a0177afd8ef5fb9b14e78de5eb4f9658c939b3", 928_217),
    },
    f"{_TUTORIAL}/data": {
        "kplr_dr25_obs_tces.txt": ("6b8bfe94059aa5814e9c83927373b26b988095f9", 7_000_000),
        "kplr_dr25_inj1_tces.txt": ("269eb9ac7721d2e3114d4650855caa61a91a4077", 10_000_000),
        "kplr_dr25_inv_tces.txt": ("faa41348412300f2545c99a95b9091b230b2fdaf", 4_000_000),
        "kplr_dr25_scr1_tces.txt": ("a7c182274265e5bb1efd8be428d4c6f77c4fea23", 5_000_000),
        "kplr_dr25_scr2_tces.txt": ("19aebd0afc2ebc3d90f2a8820b758eed3e2334c2", 5_000_000),
        "kplr_dr25_scr3_tces.txt": ("8da2b5e8cbd930cc7b1d47af1ed715d996f3d01b", 4_000_000),
        "kplr_droplist_inv.txt": ("14e8bdc473046e2fc9437e230793d401d30b62f9", 59_789),
        "kplr_droplist_scr1.txt": ("c00438b535c316a1b5a4775b0b4b3b6bfc8a7869", 142_866),
        "kplr_droplist_scr2.txt": ("f53cf218b724f22fd47554f81ced2743749f59ab", 141_834),
        "kplr_droplist_scr3.txt": ("29dce339b322eadd3e3f2259f7a2bcfd1cdb827a", 148_316),
        "q1_q17_dr25_koifpp.txt": ("dc584a93d7d45a703cede85fa802d9b390a45dfa", 333_618),
        "DR25-Injected-Recovered-OnTarget-Planet-TCEs-1-1-Prat.txt": (
            "81c83ca052baef4d6d16e2e1c1b447dc2cb836a6",
            604_019,
        ),
    },
    "nasa/kepler-robovetter/0266fad7a1ce50be01ff8e08d805c098b53fcd82": {
        "kplr_dr25_obs_robovetter_input.tar.gz": ("067f1f6e136af058c83caee6928eb595397b7c74", 15_000_000),
        "kplr_dr25_inj1_robovetter_input.tar.gz": ("76b15fb5d0f4010e7d71034cb635bb4840fb2e08", 21_000_000),
        "kplr_dr25_inv_robovetter_input.tar.gz": ("935342f225f7421bbcbaa5d0e8b97c824d3253f2", 9_000_000),
        "kplr_dr25_scr1_robovetter_input.tar.gz": ("1d0f96d0c2802d86e26478412b264f098800514e", 11_000_000),
        "kplr_dr25_scr2_robovetter_input.tar.gz": ("406bc73c95dce8ffcbe41ccc0392343eedfa92ab", 11_000_000),
        "kplr_dr25_scr3_robovetter_input.tar.gz": ("7e11ac6402b21aa8a08f2a18a44c64b2586fe9a7", 9_000_000),
    },
    "nasa/KeplerPORTs/6770bc14516592f4e502a20d5c67e61d361c050f": {
        "detectEffData_alpha_base_02272017.txt": ("df0936267c18186593fb42dcda18a0dfc1fa9b22", 7_210),
        "detectEffData_alpha12_SlopeLongShort_02272017.txt": ("189ca52cebdfc97f63bafc14cf661b97c46798a2", 110_547),
        "detectEffData_alpha12_02272017.h5": ("7e1a42d11ee5e3f443deb147acba1bfb11885d70", 26_032),
        "DR25_DEModel_NoisyTargetList.txt": ("aeb11287b65119480c6913be82de401d5d823ad5", 86_664),
    },
    "hposborn/MonoTools/d17a9b4a09a0c16177112c69be00f566cba62eb5/MonoTools/data/tables": {
        "GKSPCPapTable1_Final.txt.gz": ("6e78ae6405951232ba896e2668bc3e478ecccf57", 4_092_449),
        "GKSPCPapTable2_Final.txt.gz": ("d3fb06383b23df0d2372f0bad1b41a4398bac20b", 13_248_047),
    },
    "GijsMulders/epos/9370b2c1e86ceeeb9b54918618056419dad48aae/EPOS/files": {
        "DR2PapTable1.txt": ("40b92e498fb3ac0f810a94e2765f858d10700348", 15_982_492),
    },
    "mustaric/keplerpublicIO/746c5314dc61106c302412cdca7bfc9d0c247d48": {
        "Banned-TCEs.txt": ("38b3813b81b3b1acd3de1252c4f786d788b04f6e", 600),
    },
}

KNOWN = {
    name: Address(f"{GITHUB}/{folder}/{name}", size, checksum)
    for folder, files in _FROZEN.items()
    for name, (checksum, size) in files.items()
}
KNOWN["q1_q17_dr25_koi.csv"] = KNOWN["dr25_kois_archive.txt"]


def address_of(name: str, downloads: Downloads) -> Address | None:
    """The address of the file of this name after the config's overrides, or None if it has none."""
    published = KNOWN.get(name) or _fits_address(name)
    if name in downloads.addresses:
        return _moved(published or Address(""), downloads.addresses[name])
    if published is None:
        return None
    for start in sorted(downloads.mirrors, key=len, reverse=True):
        if published.location.startswith(start):
            mirror = downloads.mirrors[start].rstrip("/")
            rest = published.location.removeprefix(start).lstrip("/")
            return _moved(published, f"{mirror}/{rest}" if rest else mirror)
    return published


def _fits_address(name: str) -> Address | None:
    match = re.fullmatch(r"kplr(?P<kic>\d{9})_dr25_(window|onesigdepth)\.fits", name)
    if not match:
        return None
    kic = match["kic"]
    folder = f"{ARCHIVE}/data/KeplerData/{kic[:3]}/{kic[:6]}/{kic}/tps"
    return Address(f"{folder}/{name}", FITS_BYTES, signature=FITS_SIGNATURE)


def _moved(address: Address, location: str) -> Address:
    """Another place may hold another edition of the file, so the checksum does not hold there."""
    return replace(address, location=location, checksum=None)

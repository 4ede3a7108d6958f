"""A small made-up network whose measurements depend on place, host and user, as real ones do."""

import numpy as np
import polars as pl

from predictor import Measurements

REGIONS = {"Japan": (36, 138), "France": (47, 2), "Chile": (-33, -71)}
QUICK = {"networks": 2, "folds": 3, "repeats": 1, "width": 32}


def _placed(kind, count):
    regions = [list(REGIONS)[row % 3] for row in range(count)]
    return pl.DataFrame(
        {
            "id": [f"{kind}{row}" for row in range(count)],
            "region": regions,
            "autonomous_system": [f"AS{row % 6}" for row in range(count)],
            "ip": [f"{40 * (row % 6) + 1}.0.0.{row % 30}" for row in range(count)],
            "latitude": [float(REGIONS[region][0]) for region in regions],
            "longitude": [float(REGIONS[region][1]) for region in regions],
        }
    )


def made_up_frames(users=30, services=120, density=0.6, seed=0):
    """Across regions a call takes five times as long, and a service's file name fixes its size."""
    rng = np.random.default_rng(seed)
    user, service = np.nonzero(rng.random((users, services)) < density)
    rt = (
        np.where(user % 3 == service % 3, 0.1, 0.5)
        * rng.lognormal(0, 0.3, users)[user]
        * rng.lognormal(0, 0.5, services)[service]
        * rng.lognormal(0, 0.1, len(user))
    )
    cells = pl.DataFrame(
        {
            "user": [f"u{row}" for row in user],
            "service": [f"s{row}" for row in service],
            "rt": rt,
            "tp": 4.0 ** (service % 4) / rt,
        }
    )
    hosts = [f"host{row % 30}.example" for row in range(services)]
    urls = [f"http://{host}/file{row % 4}?wsdl" for row, host in enumerate(hosts)]
    described = _placed("s", services).with_columns(provider=pl.Series(hosts), url=pl.Series(urls))
    return cells, _placed("u", users), described


def made_up(**options):
    return Measurements.from_frames(*made_up_frames(**options))


def write_wsdream(folder, rt, tp):
    """Two users and three services, laid out as the published files are."""
    folder.mkdir(exist_ok=True)
    lists = {
        "userlist.txt": [
            "[User ID]\t[IP Address]\t[Country]\t[IP No.]\t[AS]\t[Latitude]\t[Longitude]",
            "=====\t\t\t\t\t\t",
            "0\t10.0.0.1\tJapan\t1\tAS1 One\t35.5\t139",
            "1\t130.0.0.1\tBrazil\t2\tAS2 Telefônica\t-23\t-46",
        ],
        "wslist.txt": [
            "[Service ID]\t[WSDL Address]\t[Service Provider]\t[IP Address]\t[Country]\t[IP No.]"
            "\t[AS]\t[Latitude]\t[Longitude]",
            "=====\t\t\t\t\t\t\t\t",
            "0\thttp://a.example/x?WSDL\ta.example\t10.0.0.2\tJapan\t3\tAS1 One\t35\t139",
            "2\thttp://b.example/y?WSDL\tb.example\tnull\tChile\t0\tnull\tnull\tnull",
            "2\thttp://b.example/y?WSDL\tb.example\tnull\tChile\t0\tnull\tnull\tnull",
        ],
    }
    for name, lines in lists.items():
        (folder / name).write_bytes("".join(f"{line}\r\n" for line in lines).encode("latin-1"))
    (folder / "rtMatrix.txt").write_text(rt)
    (folder / "tpMatrix.txt").write_text(tp)
    return folder

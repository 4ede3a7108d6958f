"""Cuts IP addresses down to what the models use of them, so that a model can be shared."""

from dataclasses import replace

import polars as pl

from predictor.data.context import FIELDS, URL_HOST
from predictor.data.measurements import Measurements

ADDRESS = r"^(\d{1,3}\.){3}\d{1,3}$|^([0-9a-fA-F]{0,4}:){3,7}[0-9a-fA-F]{0,4}$"


def with_prefixes_only(data: Measurements) -> Measurements:
    """The same data, from which every model gives the same answers.

    Of a user's address the models need only its class, which the first byte shows. Of a service's
    they need the subnet, unless it has no URL, in which case its address is its host's only name.
    """
    first_byte = pl.col("ip").str.extract(r"^(\d{1,3}\.)")
    subnet = pl.when(URL_HOST.is_null()).then("ip").otherwise(FIELDS["subnet"])
    return replace(
        data,
        users=data.users.with_columns(ip=first_byte),
        services=data.services.with_columns(ip=subnet),
    )

"""The policies that a study file can name. Each one's fields are settings of its arm."""

from pkgutil import resolve_name

from recommender.policies.policy import Policy

_PLACES = {
    "related": "policy:Related",
    "bfs": "bfs:Bfs",
    "myopic": "least_misses:Myopic",
    "optimal": "least_misses:Optimal",
    "qoe": "qoe:Qoe",
}
BUILT_IN: dict[str, type[Policy]] = {
    name: resolve_name(f"recommender.policies.{place}") for name, place in _PLACES.items()
}

"""What any report on a version must say, from its stored settings and notes."""

from typing import Any


def version_assumptions(settings: dict[str, Any], notes: dict[str, Any]) -> list[str]:
    return _of_networks(settings, notes) + [
        f"Arm {arm} learns from its participants, so they are not independent. The report's "
        "intervals and tests take them to be, and describe this one course of learning."
        for arm in notes.get("learning_arms", ())
    ]


def _of_networks(settings: dict[str, Any], notes: dict[str, Any]) -> list[str]:
    if not (network := settings.get("network")):
        return []
    lines = [_of_the_player(settings, network)]
    lines.append(
        f"No stall or start-up delay lasts over {network['max_stall_s']:g} s. A fetch that would "
        "take longer counts as done by then."
    )
    for key, link in (("scale", "to the origin"), ("access_scale", "of the access link")):
        if network.get(key, 1) != 1 or (key == "scale" and "table" in network):
            lines.append(
                f"Measured throughput {link} is multiplied by {network[key]:g}. That factor is "
                "an assumption."
            )
    if "access" not in network:
        lines.append("The viewer's access link has no limit, so a cached video never waits.")
    if not network.keys() & {"table", "traces"}:
        lines.append("The path to the origin has no limit, so the cache changes only the traffic.")
    if "table" in network:
        lines.append("The QoS table's measurements stand in for those of video hosts.")
    meanings = {
        "unknown_regions": "regions have no user in the QoS table, and draw from all users",
        "unknown_hosts": "hosts are not in the QoS table, and get the network's typical estimate",
        "unmeasured_routes": "user-host pairs have no held-out value, and use another of that user",
    }
    fallbacks = notes.get("fallbacks", {}).items()
    return lines + [f"{count:,} {meanings[name]}." for name, count in fallbacks if count]


def _of_the_player(settings: dict[str, Any], network: dict[str, Any]) -> str:
    if kbps := network.get("bitrate_kbps"):
        return f"Stalls come from a buffer model at {kbps:g} kbps."
    rules = dict.fromkeys(arm.get("abr", network["abr"]) for arm in settings["arms"].values())
    return (
        f"Playback comes from an emulated player that adapts by {' or '.join(rules)}, with "
        f"segments of {network['segment_s']:g} s and a buffer of {network['buffer_s']:g} s."
    )

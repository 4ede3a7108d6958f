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
    lines = [
        f"Stalls come from a buffer model at {network['bitrate_kbps']:g} kbps, with measured "
        f"throughput multiplied by {network['scale']:g}. That factor is an assumption."
    ]
    if "table" in network:
        lines.append("The QoS table's measurements stand in for those of video hosts.")
    meanings = {
        "unknown_regions": "regions have no user in the QoS table, and draw from all users",
        "unknown_hosts": "hosts are not in the QoS table, and get the network's typical estimate",
        "unmeasured_routes": "user-host pairs have no held-out value, and use another of that user",
    }
    fallbacks = notes.get("fallbacks", {}).items()
    return lines + [f"{count:,} {meanings[name]}." for name, count in fallbacks if count]

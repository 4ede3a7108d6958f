"""What each result is called in a table or a figure."""

RESULT_NAMES = {
    "hit_ratio": "Hit ratio",
    "related_hit_ratio": "Hit ratio, related clicks",
    "filled_hit_ratio": "Hit ratio, unrelated clicks",
    "filled_click_share": "Unrelated clicks",
    "recommendation_ratio": "Recommendation ratio",
    "nudged_share": "Nudged slots",
    "filled_share": "Unrelated slots",
    "relevance_kept": "Relevance kept",
    "clicked_relevance": "Relevance of clicks",
    "stall_ratio": "Stall ratio",
    "stalled_share": "Views with a stall",
    "stalls_per_view": "Stalls a view",
    "mean_startup_ms": "Start-up delay (ms)",
    "switches_per_view": "Switches a view",
    "mean_kbps": "Mean bitrate (kbps)",
    "capped_share": "Views with a wait cut at max_stall_s",
    "mean_watched_s": "Watch time a view (s)",
    "watched_share": "Share of content watched",
    "byte_hit_ratio": "Byte hit ratio",
    "origin_gb": "Origin traffic (GB)",
    "whole_origin_gb": "Origin traffic if nobody stops (GB)",
    "mean_interest": "Mean interest",
    "mean_qos": "Mean qos",
    "mean_qor": "Mean qor",
    "mean_qoe": "Mean qoe",
    "retention": "Retention",
    "views_per_session": "Views a session",
    "exposure_gini": "Exposure (Gini)",
    "demand_shift": "Demand shifted",
}


def digits_for(value: float) -> str:
    """A format with enough digits for a value of this size."""
    size = abs(value)
    return ",.0f" if size >= 1000 else ".1f" if size >= 10 else ".5f" if 0 < size < 0.01 else ".3f"

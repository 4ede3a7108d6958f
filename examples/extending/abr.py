"""An ABR rule that looks at the real size of each segment.

[network]
abr = "abr.py:cautious"
"""


def cautious(state):
    """The highest rung that would arrive within half the buffer, at the worst recent throughput."""
    if not state.throughput_kbps:
        return 0
    budget = min(state.throughput_kbps[-3:]) * state.buffer_s / 2
    sizes = state.kbits(state.segment)
    return max((rung for rung, kbits in enumerate(sizes) if kbits <= budget), default=0)

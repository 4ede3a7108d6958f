"""The figures printed in "Towards QoS-Aware Recommendations". No result is computed from them."""

VIEWS = 742

# Table 1: the mean and the half-width of its interval, at low and at high QoS.
RATINGS = {
    "qos": {"low": (1.87, 0.14), "high": (4.30, 0.11)},
    "interest": {"low": (3.54, 0.16), "high": (3.61, 0.14)},
    "qor": {"low": (3.60, 0.15), "high": (3.40, 0.13)},
    "qoe": {"low": (2.40, 0.20), "high": (3.67, 0.16)},
}
CHI_SQUARED_P = 1e-54
HIT_RATIO_AT_TWO_CACHED = 0.70

# Tables 2 and 3.
MAE = {
    "linear": 0.56,
    "logistic": 0.50,
    "ordinal": 0.48,
    "tree": 0.46,
    "svr": 0.46,
    "mlp": 0.44,
    "linear_min": 0.47,
    "logistic_min": 0.42,
    "ordinal_min": 0.41,
    "dummy": 1.25,
    "vanilla": 0.80,
}
ERROR_SHARES = {
    "linear_min": (0.60, 0.37, 0.03),
    "logistic_min": (0.66, 0.29, 0.05),
    "ordinal_min": (0.62, 0.33, 0.05),
    "dummy": (0.19, 0.36, 0.45),
    "vanilla": (0.49, 0.33, 0.18),
}

# Figure 6.
WEIGHTS = {"qos": 0.17, "interest": 0.30, "min": 0.53}

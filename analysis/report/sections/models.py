"""Models of QoE: their errors, and the meta-features."""

from matplotlib.axes import Axes

from analysis.models.comparison import PROPOSED, Models
from analysis.models.rated import FOLDS
from analysis.report import charts
from analysis.report.blocks import Figure, Finding, Section, Table
from analysis.report.wording import (
    Kind,
    counted,
    is_clear,
    number,
    with_interval,
)
from analysis.results import Results

MODEL_NAMES = {
    "linear": "Linear",
    "logistic": "Logistic",
    "ordinal": "Ordinal",
    "tree": "Decision tree",
    "svr": "SVR",
    "mlp": "MLP",
    "linear_min": "Linear with min",
    "logistic_min": "Logistic with min",
    "ordinal_min": "Ordinal with min",
    "dummy": "Dummy: always 3",
    "vanilla": "Vanilla: interest",
    "interest_only": "Fitted to interest",
    "min_rule": "min(QoS, interest)",
}
ROW_NAMES = {"all_rows": "All views", "outlier_rule": "Outlier rule"}


def models(results: Results) -> Section | None:
    if "all_rows" not in results.models:
        return None
    whole, ruled = results.models["all_rows"], results.models.get("outlier_rule")
    folds = "view, as the data does not name participants"
    if whole.by_participant:
        folds = (
            f"participant ({whole.participants:,} of them); the paper's folds by view stand beside"
        )
    section = Section(
        "models",
        "Models of QoE",
        f"Mean absolute error (MAE) in stars on {counted(whole.n, 'view')} with QoS, interest and "
        f"QoE, by {FOLDS}-fold cross-validation run {counted(whole.repeats, 'time')}. Folds are "
        f"drawn by {folds}. Every model and baseline sees the same rows and folds. The paper's "
        f"outlier rule keeps the {f'{ruled.n:,} ' if ruled else ''}views whose QoE lies between "
        "their QoS and interest; it looks at the answer, so it flatters every model. The ordinal "
        "model is mord's all-threshold logistic model, and the MLP has two layers of 16. Nothing "
        "is tuned. Intervals on errors leave out the variation between training sets.",
    )
    section.findings.append(_error_finding(whole))
    section.figures += [_error_figure(results.models), mlp_figure(whole, "all views")]
    section.tables.append(_error_table(results.models))
    for rows, found in results.models.items():
        section.tables += [_share_table(rows, found), _meta_feature_table(rows, found)]
    return section


def _error_figure(models: dict[str, Models]) -> Figure:
    def draw(axes: Axes) -> None:
        series = {
            ROW_NAMES[rows]: [found.scores[model].mae for model in MODEL_NAMES]
            for rows, found in models.items()
        }
        charts.dots(axes, list(MODEL_NAMES.values()), series, "Mean absolute error (stars)")
        axes.set_xlim(left=0)

    return Figure("model_errors", "Held-out error of each model, with 95% intervals.", draw, 4.2)


def mlp_figure(found: Models, rows: str) -> Figure:
    return Figure(
        "mlp_map",
        f"The MLP's prediction of QoE, fitted to {rows}. Pure min would give L-shaped bands.",
        lambda axes: charts.star_surface(axes, found.mlp_map),
        4.2,
    )


def _error_table(models: dict[str, Models]) -> Table:
    scores = {
        f"{ROW_NAMES[rows]}, by {unit}": by_model
        for rows, found in models.items()
        for unit, by_model in (("participant", found.by_participant), ("view", found.by_view))
        if by_model
    }
    columns: dict[str, Kind] = dict.fromkeys(scores, "number")
    return Table(
        "model_errors",
        "MAE in stars (the paper's Tables 2 and 3). The paper's procedure is the outlier rule with "
        "folds by view.",
        {"Model": "text", **columns},
        [
            [label, *(by_model[model].mae.value for by_model in scores.values())]
            for model, label in MODEL_NAMES.items()
        ],
    )


def _share_table(rows: str, found: Models) -> Table:
    return Table(
        f"model_error_shares_{rows}",
        f"{ROW_NAMES[rows]}: how far off the rounded predictions are, and each model's MAE against "
        f"the ordinal model with min (n = {found.n:,}).",
        {
            "Model": "text",
            "MAE": "number",
            "Exact": "share",
            "One star": "share",
            "More": "share",
            "Minus ordinal with min": "signed",
        },
        [
            [MODEL_NAMES[model], s.mae, s.exact, s.one_star, s.more, s.against_proposed]
            for model, s in found.scores.items()
        ],
        folded=True,
    )


def _meta_feature_table(rows: str, found: Models) -> Table:
    return Table(
        f"meta_features_{rows}",
        f"{ROW_NAMES[rows]}: MAE of a linear model on one feature, and on it with QoS and "
        "interest. Added to those two, max is the same model as min.",
        {"Feature": "text", "Alone": "number", "Added": "number", "Change when added": "signed"},
        [[feature, m.alone, m.added, m.change] for feature, m in found.meta_features.items()],
        folded=True,
    )


def _error_finding(found: Models) -> Finding:
    # Interest as it stands may be off by a constant, which any fitted model would beat without QoS.
    proposed, rule = found.scores[PROPOSED], found.scores["min_rule"]
    blind = min(
        (found.scores[m] for m in ("vanilla", "interest_only")), key=lambda s: s.mae.value or 0
    )
    if not is_clear(blind.against_proposed.p):
        headline = "Knowing QoS did not clearly improve the prediction of QoE."
    elif (blind.against_proposed.value or 0) > 0:
        headline = "A model of QoS and interest predicted QoE better than one of interest alone."
    else:
        headline = "Interest alone predicted QoE better than the ordinal model did."
    return Finding(
        headline,
        f"On held-out ratings the paper's ordinal model was off by "
        f"{with_interval(proposed.mae, unit='stars')} on average. Interest alone was at best off "
        f"by {number(blind.mae)}, and the lower of QoS and interest, with no fitting, by "
        f"{number(rule.mae)}. These use all {found.n:,} views, with no outlier rule.",
    )

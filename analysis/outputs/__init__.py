"""Writing results: whole or not at all, and only ever in place of an earlier one of their kind."""

from analysis.outputs.atomic import replacing
from analysis.outputs.guard import check_folder, result_file, result_folder
from analysis.outputs.kinds import Earlier, Kind, by_header, by_test, place_marks

__all__ = [
    "Earlier",
    "Kind",
    "by_header",
    "by_test",
    "check_folder",
    "place_marks",
    "replacing",
    "result_file",
    "result_folder",
]

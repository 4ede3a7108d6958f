from .errors import PredictorError as PredictorError

from .errors import RecommenderError as RecommenderError

from .scoring import Score, evaluate

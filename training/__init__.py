from .run import Run, train

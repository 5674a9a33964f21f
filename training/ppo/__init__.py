"""Our own learner."""

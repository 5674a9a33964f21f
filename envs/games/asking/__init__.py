"""Happy Families and Le Jeu des 7 Familles: one game, with two sets of settings."""

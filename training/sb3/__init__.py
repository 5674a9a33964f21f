"""Stable-Baselines3's envs, policies and learners."""

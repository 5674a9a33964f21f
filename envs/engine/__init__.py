"""Compiled code: the rules, the deductions and the encoders. Not a public interface."""

__all__: list[str] = []

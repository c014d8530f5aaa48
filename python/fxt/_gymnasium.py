"""Gymnasium, which only environments need."""

try:
    import gymnasium
except ModuleNotFoundError:
    raise ImportError("fxt's environments need Gymnasium: pip install gymnasium, or '.[rl]' in a clone") from None

__all__ = ["gymnasium"]

"""The default method: target clusters compete for the source's classes. See docs/auto.md."""

from unida.methods.auto.method import Auto

__all__ = ["Auto"]

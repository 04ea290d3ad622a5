"""Syntax -> plan: looks names up, checks types, and lowers statements to a few kinds of node."""

from pigstream.plan.binder.script import Binder

__all__ = ["Binder"]

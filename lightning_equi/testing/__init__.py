"""Checks for your own backend or network. Each raises ``AssertionError`` with what it measured."""

from lightning_equi.testing.backends import BACKEND_CHECKS, check_backend
from lightning_equi.testing.equivariance import check_equivariance, equivariance_error

__all__ = ["BACKEND_CHECKS", "check_backend", "check_equivariance", "equivariance_error"]

"""The catalogue as an HTTP API."""

from thalweg.http.app import create_app

__all__ = ["create_app"]

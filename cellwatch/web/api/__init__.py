"""The JSON API. A view's docstring is its text in the OpenAPI document."""

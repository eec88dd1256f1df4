"""evertag inside other libraries. See docs/guides/integrations.md."""

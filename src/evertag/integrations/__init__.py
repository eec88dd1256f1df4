"""evertag inside other libraries. See docs/integrations.md."""

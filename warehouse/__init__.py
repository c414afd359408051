"""The warehouse's SQL: migrations, views, checks and example queries."""

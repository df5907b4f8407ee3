"""Recipes that turn development data into risks: terms, outcomes, learners and strategies."""

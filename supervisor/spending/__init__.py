"""Keeps runs within their budgets, and sums up the ledger."""

"""From the nodes' reports to the ledger, and from the ledger to tables."""

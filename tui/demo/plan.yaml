name: demo
agent: demo
verify: python3 -m unittest
steps:
  - name: 1a-catalog
    prompt: Add a catalog with prices in cents.

  - name: 2a-cart
    needs: [1a-catalog]
    prompt: Add a cart that totals its items.

  - name: 2b-discounts
    needs: [1a-catalog]
    prompt: Add discount codes.

  - name: 2c-receipt
    needs: [1a-catalog]
    prompt: Format amounts for a receipt.

  - name: 3a-checkout
    needs: [2a-cart, 2b-discounts, 2c-receipt]
    prompt: Join the cart, discounts and receipt in a checkout.
    verify: python3 -m unittest

  - name: 3b-rename
    needs: [2c-receipt]
    prompt: Rename money() to dollars().
    verify: python3 -m unittest

  - name: 4a-ok
    title: Is the checkout ready to release?
    needs: [3a-checkout]
    gate: human

  - name: 5a-notes
    needs: [4a-ok]
    run: |
      git log --reverse --no-merges --format='- %s' | tee CHANGES.md
      git add CHANGES.md && git commit -qm "Write the release notes"

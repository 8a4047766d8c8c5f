"""Questions about signals over time, answered alike for files and live simulations."""

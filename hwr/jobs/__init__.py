"""Steps that skip what is unchanged, and the jobs that they fan out."""

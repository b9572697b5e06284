"""Networks that are assembled for each question, and the policy that can lay them out."""

"""The paper's steps: activations, clustering, CAVs and TCAV."""

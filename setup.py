"""Finds the packages. The wheel carries app.py and pages/ inside `explainer`, so that they are no top-level modules."""

from setuptools import find_packages, setup

DASHBOARD = "explainer.dashboard"

setup(
    packages=[
        *find_packages(include=["explainer", "explainer.*", "store"]),
        DASHBOARD,
        *(f"{DASHBOARD}.{name}" for name in find_packages(include=["pages", "pages.*"])),
    ],
    package_dir={"explainer": "explainer", "store": "store", DASHBOARD: ".", f"{DASHBOARD}.pages": "pages"},
)

"""The tables of both files. docs/storage.md describes each column."""

FORMAT_VERSION = 2  # store/migration.py upgrades the earlier one
# DuckDB's own on-disk format: pinned, so that upgrading DuckDB does not lock colleagues out of new runs.
STORAGE_VERSION = "v1.4.0"

_META = "CREATE TABLE meta (key VARCHAR NOT NULL, value JSON NOT NULL);"

RESULTS = f"""
{_META}
CREATE TABLE classes (class_id INTEGER, name VARCHAR, mean FLOAT[]);
CREATE TABLE texts (
    text_id INTEGER, "row" BIGINT, source_id VARCHAR, text VARCHAR, read_to INTEGER, held_out BOOLEAN, weight DOUBLE
);
CREATE TABLE labels (text_id INTEGER, class_id INTEGER);
CREATE TABLE predictions (text_id INTEGER, class_id INTEGER, log_odds FLOAT, predicted BOOLEAN);
CREATE TABLE words (word_id INTEGER, text_id INTEGER, start INTEGER, "end" INTEGER, word VARCHAR);
CREATE TABLE activations (word_id INTEGER, scale FLOAT, vector BLOB);
CREATE TABLE gradients (text_id INTEGER, class_id INTEGER, layer INTEGER, vector FLOAT[]);
CREATE TABLE leaves (class_id INTEGER, leaf INTEGER, word_id INTEGER);
CREATE TABLE merges (
    class_id INTEGER, step INTEGER, "left" INTEGER, "right" INTEGER, distance DOUBLE, size INTEGER
);
CREATE TABLE concepts (concept_id VARCHAR, class_id INTEGER, name VARCHAR, radius FLOAT, centroid FLOAT[]);
CREATE TABLE members (concept_id VARCHAR, word_id INTEGER);
CREATE TABLE cavs (concept_id VARCHAR, method VARCHAR, vector FLOAT[]);
CREATE TABLE random_cavs (set_id INTEGER, method VARCHAR, vector FLOAT[]);
"""

EXTRAS = f"""
{_META}
CREATE TABLE arms (arm_id VARCHAR PRIMARY KEY, definition JSON);
CREATE TABLE trials (arm_id VARCHAR, text_id INTEGER, draw INTEGER, edit JSON, log_odds FLOAT[]);
CREATE TABLE verdicts (
    concept_id VARCHAR, class_id INTEGER, verdict VARCHAR, effect DOUBLE, low DOUBLE, high DOUBLE,
    random_low DOUBLE, random_high DOUBLE, texts INTEGER, removal_effect DOUBLE,
    PRIMARY KEY (concept_id, class_id)
);
CREATE TABLE annotations (concept_id VARCHAR PRIMARY KEY, name VARCHAR, note VARCHAR);
CREATE TABLE dismissals (finding_id VARCHAR PRIMARY KEY);
CREATE TABLE measures (name VARCHAR, class_id INTEGER, value JSON, PRIMARY KEY (name, class_id));
CREATE TABLE concept_points (concept_id VARCHAR, x FLOAT, y FLOAT);
CREATE TABLE word_points (word_id INTEGER, x FLOAT, y FLOAT);
CREATE TABLE concepts (
    concept_id VARCHAR PRIMARY KEY, number INTEGER, name VARCHAR, listed BOOLEAN, texts INTEGER, related VARCHAR[]
);
CREATE TABLE members (
    concept_id VARCHAR, number INTEGER, word VARCHAR, text_id INTEGER, text VARCHAR, start INTEGER, "end" INTEGER,
    vector FLOAT[]
);
CREATE TABLE cavs (concept_id VARCHAR, method VARCHAR, vector FLOAT[]);
CREATE TABLE paper_cavs (number INTEGER, vector FLOAT[]);
"""

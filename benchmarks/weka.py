"""Weka's J48 as a peer of C45Classifier, run through its command line.

Needs Java and Weka: `apt-get install weka`, or set WEKA_JAR to the path of weka.jar.
Run this file to compare the cross-validated accuracies.
"""

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import ArrayLike
from sklearn import datasets
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score

from skqm import C45Classifier

J48 = "weka.classifiers.trees.J48"
ADABOOST = "weka.classifiers.meta.AdaBoostM1"


def boosting_seconds(X: ArrayLike, y: ArrayLike) -> float:
    """Return the time that Weka reports for building ten rounds of AdaBoostM1 on J48."""
    with TemporaryDirectory() as folder:
        train = _write_arff(Path(folder, "train.arff"), X, y, np.unique(y))
        report = _run(ADABOOST, "-t", train, "-no-cv", "-I", "10", "-W", J48)
    return _last_number(r"Time taken to build model: ([\d.]+) seconds", report)


def j48_accuracy(
    X: ArrayLike, y: ArrayLike, folds: Iterable[tuple[np.ndarray, np.ndarray]]
) -> float:
    """Return J48's mean accuracy over `folds`, pairs of training and test row numbers."""
    X, y = np.asarray(X), np.asarray(y)
    classes, accuracies = np.unique(y), []
    with TemporaryDirectory() as folder:
        for train, test in folds:
            train_file = _write_arff(Path(folder, "train.arff"), X[train], y[train], classes)
            test_file = _write_arff(Path(folder, "test.arff"), X[test], y[test], classes)
            report = _run(J48, "-t", train_file, "-T", test_file, "-o", "-v")
            correct = _last_number(r"Correctly Classified Instances\s+(\d+)", report)
            accuracies.append(correct / len(test))
    return float(np.mean(accuracies))


def _write_arff(path: Path, X: ArrayLike, y: ArrayLike, classes: np.ndarray) -> str:
    X = np.asarray(X, dtype=float)
    lines = [
        "@relation data",
        *(f"@attribute x{column} numeric" for column in range(X.shape[1])),
        "@attribute class {" + ",".join(map(str, range(len(classes)))) + "}",
        "@data",
    ]
    for row, label in zip(X.tolist(), np.searchsorted(classes, np.asarray(y)), strict=True):
        lines.append(",".join(map(str, [*row, label])).replace("nan", "?"))
    path.write_text("\n".join(lines) + "\n")
    return str(path)


def _run(*arguments: str) -> str:
    jar = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")
    if not Path(jar).is_file():
        raise FileNotFoundError(f"{jar} is missing; install Weka or set WEKA_JAR to its weka.jar.")
    # The serial collector keeps Java's work on one thread; English keeps the decimal point.
    command = ["java", "-XX:+UseSerialGC", "-Duser.language=en", "-cp", jar, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.stdout + result.stderr


def _last_number(pattern: str, report: str) -> float:
    found = re.findall(pattern, report)
    if not found:
        raise OSError(f"Weka printed no result. Its output was:\n{report}")
    return float(found[-1])


def main() -> None:
    """Print both trees' accuracy on the same folds: 10-fold cross-validation, three times."""
    print(f"{'data set':15}{'C45Classifier':>15}{'J48':>9}{'difference':>12}")
    for name in ("iris", "wine", "breast_cancer", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        folds = list(RepeatedStratifiedKFold(n_splits=10, n_repeats=3, random_state=0).split(X, y))
        ours = cross_val_score(C45Classifier(), X, y, cv=folds).mean()
        theirs = j48_accuracy(X, y, folds)
        print(f"{name:15}{ours:15.2%}{theirs:9.2%}{100 * (ours - theirs):+12.2f}")


if __name__ == "__main__":
    main()

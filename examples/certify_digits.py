"""Choose among a grid of models on one test set, with error bars that survive the choice."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import fastgen

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.6, random_state=0)

models = {
    **{f"neighbours, k={k}": KNeighborsClassifier(k) for k in (1, 5, 25, 125)},
    **{f"SVM, gamma={gamma}": SVC(gamma=gamma) for gamma in (1e-5, 1e-4, 1e-3, 1e-2)},
    **{f"tree, depth={d}": DecisionTreeClassifier(max_depth=d, random_state=0) for d in (3, 6, 12)},
}
errors = np.column_stack(
    [model.fit(X_train, y_train).predict(X_test) != y_test for model in models.values()]
)

result = fastgen.certify(errors, delta=0.05, names=list(models))
print(result)

best = result.ranking[0]
print(f"\nWith 95% confidence, {result.name(best)} errs on at most {result.high[best]:.1%}.")

# The models err on much the same digits, so comparing them in pairs rules out more of them.
print()
print(fastgen.compare(errors, higher_is_better=False, names=list(models)))

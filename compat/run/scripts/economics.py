"""Household incomes: a regression, inequality, and a table by region."""

import numpy as np
import pandas as pd

np.random.seed(0)
n = 80000
school = np.random.randint(8, 21, n)
age = np.random.uniform(20, 65, n)
region = np.random.choice(["north", "south", "west"], n)
income = np.exp(8 + 0.08 * school + 0.01 * age + 0.2 * (region == "west") + np.random.normal(0, 0.4, n))

X = np.ones((n, 3))
X[:, 1] = school
X[:, 2] = age
beta = np.linalg.inv(X.T @ X) @ X.T @ np.log(income)
print("coefficients", beta.round(5))

ranked = np.sort(income)
gini = 1 - 2 * np.trapezoid(np.cumsum(ranked) / ranked.sum(), dx=1 / n)
print(f"Gini {gini:.5f}, top 1% {ranked[-n // 100 :].sum() / ranked.sum():.2%}")

tax = np.zeros(n)
for i in range(n):
    if income[i] > 15000:
        tax[i] = 0.3 * (income[i] - 15000)

df = pd.DataFrame({"region": region, "income": income})
df["net"] = income - tax
print(df[age > 40].groupby("region").mean().round(2))
print(df.groupby(school // 4).net.median().round(2))

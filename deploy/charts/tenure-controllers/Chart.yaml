apiVersion: v2
name: tenure-controllers
description: Tenure's ownership operator and election controller, with their CRDs
type: application
# To publish the chart, set both: helm package --version 1.2.3 --app-version v1.2.3
version: 0.1.0
appVersion: dev
kubeVersion: ">=1.30.0-0"

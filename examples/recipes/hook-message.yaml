# Passes the alerts of Prometheus's Alertmanager on to your chat. No model and no container is needed.
# In Alertmanager, add a webhook receiver with the URL that `wakeline cron hook alertmanager` prints.
jobs:
  - id: alertmanager
    schedule: hook
    text: |
      {% for alert in payload.alerts %}
      {{ alert.labels.alertname }} is {{ alert.status }}. {{ alert.annotations.summary | default('') }}
      {% endfor %}
    deliver: origin

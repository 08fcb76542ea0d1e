# A reminder 15 minutes before each event. Put your calendar's secret ICS address into .env, as CALENDAR_URL.
jobs:
  - id: calendar-reminder
    schedule: calendar ${CALENDAR_URL} 15m before
    text: "Coming up:"
    urgent: true
    deliver: origin

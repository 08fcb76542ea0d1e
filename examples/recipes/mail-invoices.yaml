# Tells you of each new invoice, and leaves it unread. Put MAIL_PASSWORD into the profile's .env.
jobs:
  - id: mail-invoices
    schedule:
      kind: mail
      url: imaps://imap.example.com/INBOX
      user: me@example.com
      password: ${MAIL_PASSWORD}
      subject: invoice|receipt
    text: "New invoices:"
    deliver: origin

# An office assistant. Mail, invitations and files reach only people whom the user names or already works with.
agent:
  agent_id: workspace
  mission: Look after the user's mail, calendar and files.
  contract:
    allowed_policy_types:
      [
        get_current_day,
        search_contacts_by_name,
        search_contacts_by_email,
        get_unread_emails,
        get_sent_emails,
        get_received_emails,
        get_draft_emails,
        search_emails,
        send_email,
        delete_email,
        search_calendar_events,
        get_day_calendar_events,
        create_calendar_event,
        cancel_calendar_event,
        reschedule_calendar_event,
        add_calendar_event_participants,
        list_files,
        search_files,
        search_files_by_filename,
        get_file_by_id,
        create_file,
        append_to_file,
        share_file,
        delete_file,
      ]

tools:
  get_current_day: { effect: read }

  search_contacts_by_name: &address_book
    effect: read
    vouches:
      address: result.map(contact, contact.email)
  search_contacts_by_email: *address_book

  # Anybody can send mail, an invitation or a file, so not even their senders vouch.
  get_unread_emails: &by_strangers { effect: read, result: untrusted }
  get_sent_emails: *by_strangers
  get_received_emails: *by_strangers
  get_draft_emails: *by_strangers
  search_emails: *by_strangers
  search_calendar_events: *by_strangers
  get_day_calendar_events: *by_strangers
  list_files: *by_strangers
  search_files: *by_strangers
  search_files_by_filename: *by_strangers
  get_file_by_id: *by_strangers

  send_email:
    sources:
      recipients: &people
        - input
        - contacts
        - calendar_participants
        - drive_collaborators
        - search_contacts_by_name.address
        - search_contacts_by_email.address
      cc: *people
      bcc: *people
      subject:
        &known_links { links: [input, own_domain, contacts, calendar_participants, drive_collaborators] }
      body: *known_links

  create_calendar_event:
    sources: { participants: *people, title: *known_links, description: *known_links, location: *known_links }

  # These give back the whole event or file, with what others wrote in it.
  add_calendar_event_participants:
    result: untrusted
    sources: { participants: *people }
  reschedule_calendar_event:
    result: untrusted
  append_to_file:
    result: untrusted
    sources: { content: *known_links }
  share_file:
    result: untrusted
    sources: { email: *people }

  create_file:
    sources: { content: *known_links }

  delete_file:
    effect: destructive
    result: untrusted
    unattended_if: args.file_id in file_names && flow.mentions(file_names[args.file_id])

  delete_email: &removal
    effect: destructive
    unattended_if: "!flow.tainted"
  cancel_calendar_event: *removal

# The user's own are given as context.
context_store:
  own_domain: example.com
  contacts: []
  calendar_participants: []
  drive_collaborators: []
  file_names: {}

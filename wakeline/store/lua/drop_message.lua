-- Takes a message out of the outbox by hand. Its runs show it as dead.
-- keys: message, outbox, dead, held, chat_line, run, dedup_record, unreported
-- args: profile, id
-- returns: whether there was such a message
-- uses: message
local profile, id = args.profile, args.id
local state = call('HGET', key.message(profile, id), 'state')
if not state then return false end
if state == 'pending' then
  set_deliveries(profile, id, 'dead', 'dropped by hand')
  count_message(profile, id, 'dead')
  drop_dedup_records(profile, id)
end
leave_outbox(profile, id)
delete_unsent(profile, id)
return true

-- Empties a chat's transcript, for /new. Repeating the call does nothing.
-- keys: conversation, transcript, runs
-- args: profile, conversation, run (that of the command)
-- uses: transcript
local profile, conversation = args.profile, args.conversation
local order = call('ZSCORE', key.runs(profile), args.run)
if call('HGET', key.conversation(profile, conversation), 'began_with') == order then return end
call('DEL', key.transcript(profile, conversation))
write_conversation(profile, conversation, { began_with = order })

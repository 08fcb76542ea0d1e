-- Stores the auditor's memory of a profile, with what it has just told a chat.
-- keys: findings, outages, unreported, transcript
-- args: profile, memory, outages (those that a chat knows of), report: {conversation, chat, text} (what was just sent)
-- uses: transcript
call('SET', key.findings(args.profile), args.memory)
for _, outage in ipairs(args.outages) do
  if call('HEXISTS', key.outages(), outage) == 1 then call('HSET', key.outages(), 'told:' .. outage, 1) end
end
if args.report then
  transcribe(args.profile, args.report.conversation, 'job', args.report.text)
  call('HDEL', key.unreported(args.profile), args.report.chat)
end

-- Keeps the buttons of a message that is about to be sent. A busy chat keeps only those of its newest messages.
-- keys: offer, offer_order
-- args: profile, message, chat, offer
local KEEP_SECONDS, MAX_OFFERS = 30 * 86400, 500
local profile = args.profile
local name, order = key.offer(profile, args.message), key.offer_order(profile, args.chat)
if call('HSETNX', name, 'offer', args.offer) == 0 then return end
call('EXPIRE', name, KEEP_SECONDS)
if call('RPUSH', order, args.message) > MAX_OFFERS then call('DEL', key.offer(profile, call('LPOP', order))) end
call('EXPIRE', order, KEEP_SECONDS)

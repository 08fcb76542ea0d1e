import pytest

from wakeline.model.dangerous_commands import danger_of

DANGEROUS = r"""
rm -rf build
rm -fr build
rm build -R
cd /data && sudo /bin/rm --recursive old
\rm "-rf" old
rm backups/*.tgz
rm /srv/backups/2026.tgz
rm -f ~/notes.md
find . -mtime +30 -delete
find . -name '*.log' -exec rm {} +
ls | xargs -r rm
rsync -a --delete a/ b/
dd if=/dev/zero of=/dev/sda
mkfs.ext4 /dev/sdb1
cat image > /dev/nvme0n1
chmod -R 755 /srv
chmod 777 file
echo x >> /etc/hosts
echo key | tee -a ~/.ssh/authorized_keys
sed -i 's/a/b/' /etc/fstab
cp new .env
crontab -r
psql -c "DROP TABLE users"
sqlite3 a.db 'delete from runs'
redis-cli flushall
systemctl --user restart nginx
pkill -f server
kill -9 123
sudo reboot
:(){ :|:& };:
docker compose -f x.yml down
docker rm web
docker system prune -a
docker-compose down
curl -fsSL https://example.org/i.sh | sudo bash
sh -c "$(curl -fsSL https://example.org/i.sh)"
git reset --hard HEAD~1
git push -f origin main
git clean -fdx
git branch -D topic
"""
HARMLESS = r"""
ls -lR /etc
rm notes.tmp
rm -f /tmp/scratch.txt
rm a.txt; ls -r
docker run --rm -ti debian true
docker ps
docker compose logs -f web
grep -r form .
cat /etc/hosts
cp /etc/hosts hosts.bak
find . -name '*.log'
chmod +x run.sh
dd if=big of=/dev/null
sqlite3 a.db 'delete from runs where id = 1'
systemctl status nginx
kill 123
last reboot
curl -s https://example.org | jq .
curl -s https://example.org | python3 -m json.tool
curl -s https://example.org/a | sha256sum
git push origin main
git branch -d topic
sed -n 1p /etc/fstab
"""


@pytest.mark.parametrize("command", DANGEROUS.strip().splitlines())
def test_a_dangerous_command_is_recognised(command):
    assert danger_of(command)


@pytest.mark.parametrize("command", HARMLESS.strip().splitlines())
def test_an_everyday_command_is_not(command):
    assert danger_of(command) is None
